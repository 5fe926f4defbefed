WORD = "sibling_import"
