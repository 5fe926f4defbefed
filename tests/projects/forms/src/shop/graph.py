from replying import replying

from shop.words import WORD

graph = replying([WORD, __name__])
