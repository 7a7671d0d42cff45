"""Training, storing and loading label models. Its libraries come with the server and ml extras."""
