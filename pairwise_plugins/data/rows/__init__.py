"""From rows with named fields to paragraphs, whether they come from a table, JSON or a data set."""
