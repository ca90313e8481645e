"""Files and folders on any file system: locations, atomic writes and manifests."""
