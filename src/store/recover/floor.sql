UPDATE counter SET last_token = max(last_token, :token_floor), recovered_token = max(last_token, :token_floor)
