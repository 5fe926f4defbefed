import uuid

from replying import replying
from wording import WORD

IMPORT_ID = uuid.uuid4().hex

graph = replying([WORD, IMPORT_ID])
