"""Running cells on a Dask cluster. Only calls and scorers go there; all deciding stays here."""
