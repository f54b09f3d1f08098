"""The code that runs inside the project's own interpreter.

It is copied beside the temporary tree under another name, so it uses relative imports only, and needs nothing
but Python 3.8 and pytest 7. Parsing happens here too: the project may use syntax newer than Stayhand's.
"""
