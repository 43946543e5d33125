"""How each library runs a case. A worker imports only its own module of this package."""
