from replying import one_node


def embed(texts):
    return [[text.count("cat"), text.count("dog")] for text in texts]


def find_dog(state, runtime):
    for name, text in {"rex": "a dog", "tom": "a cat"}.items():
        runtime.store.put(("pets",), name, {"text": text})
    return {"replies": [runtime.store.search(("pets",), query="dog")[0].key]}


graph = one_node(find_dog)
