"""Starting, restarting and stopping the processes of a line."""
