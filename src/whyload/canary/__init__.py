"""Mark each context file with a token, find the tokens in any log, and take them out again."""
