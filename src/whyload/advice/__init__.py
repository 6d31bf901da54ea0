"""Where always-on text would cost less, and how to move it there."""
