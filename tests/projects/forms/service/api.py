from replying import replying

graph = replying(["package_named_service", __name__])
