"""`AutoMIL`: `search` tries the families of models out of fold, and `blend` mixes the best."""
