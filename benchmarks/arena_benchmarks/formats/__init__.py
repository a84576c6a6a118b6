"""The official tools' own file formats, read and written."""
