"""Who may do what: tokens, the page's sessions, and the rate of requests."""
