"""`bakeoff serve`: the HTTP API and the page. They parse, call and print."""
