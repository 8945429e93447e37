"""When a hypothesis becomes an alert. Works on many streams and many steps in each call."""
