"""An OPC UA server with an object for each station."""
