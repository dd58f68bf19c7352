# What the tests of Python's frameworks need.
TEST_DEBS += gunicorn python3-anyio python3-trio python3-twisted python3-uvicorn
