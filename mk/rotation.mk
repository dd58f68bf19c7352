# What tests/test_rotation.py needs.
TEST_DEBS += logrotate
