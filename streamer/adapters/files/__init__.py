"""Events from files, in bounded memory."""
