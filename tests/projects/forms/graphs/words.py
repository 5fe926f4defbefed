WORD = "package_named_graphs"
