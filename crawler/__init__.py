from crawler import compiled

compiled.use()
