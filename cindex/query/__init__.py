"""Reading the index. A query is a whole process, so these modules import little."""
