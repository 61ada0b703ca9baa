"""Model providers: wire dialects that do no I/O, the HTTP shell around them, and what is known of each model."""
