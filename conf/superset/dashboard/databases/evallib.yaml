database_name: evallib
# pack.py points this at the views of your output.
sqlalchemy_uri: duckdb:///views.duckdb
expose_in_sqllab: false
allow_file_upload: false
extra:
  engine_params:
    # Several of Superset's processes can open the file only if none may write to it.
    connect_args: {read_only: true}
uuid: 8ab2f514-8017-5f2c-a186-2e982735f482
version: 1.0.0
