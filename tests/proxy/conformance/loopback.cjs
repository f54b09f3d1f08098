// The suite's servers listen on every interface. Loaded with --require, this keeps them on loopback.
const { Server } = require("node:net");
const listen = Server.prototype.listen;
Server.prototype.listen = function (port, ...rest) {
  // With no host name to look up, the port is known at once, as the suite expects.
  return port === 0 ? listen.call(this, require("node:net")._createServerHandle("127.0.0.1", 0, 4), ...rest) : listen.call(this, port, ...rest);
};
