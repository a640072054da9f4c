"""The lookups that the queries about Python and operators share. They cache their results."""

from cindex.query.operators.functions import LinkedFunctions
from cindex.query.operators.graph import LinkGraph
from cindex.query.operators.kernels import KernelFinder
from cindex.query.operators.reverse import ReverseLinks
from cindex.query.operators.steps import StepFactory
from cindex.query.python.code import PythonCode
from cindex.store.database import Store
from cindex.store.readers import VariantReaders
from cindex.workspace.operator_rules import read_operator_rules


class LinkContext:
    def __init__(self, store: Store, configuration: str | None) -> None:
        self.store, self.rules = store, read_operator_rules(store.workspace.root)
        self.configuration, readers = configuration, VariantReaders.of(store)
        self.python = PythonCode(store, self.rules)
        self.graph = LinkGraph(store, self.rules, self.python.resolver, readers, configuration)
        self.steps = StepFactory(store, readers)
        self.functions = LinkedFunctions(store, self.rules, self.graph)
        self.kernels = KernelFinder(self.rules, self.graph, self.functions, self.steps)
        self.reverse = ReverseLinks(self.graph, self.functions, self.kernels)
