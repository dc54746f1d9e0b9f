"""What a study is: loading its file, checking it, and expanding arms and sweeps."""
