"""Opens what events come wrapped in. Only a source that needs it pays, since it takes Python code for each record."""
