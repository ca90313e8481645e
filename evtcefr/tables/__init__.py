"""Files to Arrow and back, on any storage."""
