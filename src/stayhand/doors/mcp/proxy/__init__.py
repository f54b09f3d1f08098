"""The MCP proxy. It relays JSON-RPC lines itself, and takes each `tools/call` through the gate.

    client --stdio--> downstream --> relay --> upstream --> stdio | http --> server
                                       |
                                     guard --> operation      (one thread for each call)

One thread reads each side. Neither ever calls the gate or waits for a reply, so no call holds up another.
"""
