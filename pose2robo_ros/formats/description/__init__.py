"""Robot descriptions, their limit files and their meshes."""
