"""How far an answer can be trusted: its confidence, and whether the text is a familiar one."""
