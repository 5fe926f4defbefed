from replying import replying

from .words import WORD

graph = replying([WORD, __name__])
