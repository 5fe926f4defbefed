from first import IMPORT_ID
from replying import replying

graph = replying(IMPORT_ID)
