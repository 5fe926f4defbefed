WORD = "src_layout"
