"""The measurements that the manual quotes, run by `fieldside benchmark`."""
