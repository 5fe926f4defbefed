"""Break a task into subtasks and work through them with tools. Anything else goes to `chat`."""
