// Does one handshake with node-opcua, and prints what it saw as JSON.
// Arguments: the endpoint, a folder for its certificate, the station, the user, the password.
const ua = require("node-opcua-client");
const { OPCUACertificateManager } = require("node-opcua-certificate-manager");

const [url, folder, station, userName, password] = process.argv.slice(2);

async function handshake(session) {
  const space = (await session.readNamespaceArray()).indexOf("urn:linelens");
  const id = (path) => `ns=${space};s=${station}${path}`;
  const read = async (...paths) =>
    (await session.read(paths.map((path) => ({ nodeId: id(path) })))).map((it) => it.value.value);
  const call = async (method, ...texts) => {
    const inputArguments = texts.map((value) => ({ dataType: ua.DataType.String, value }));
    const reply = await session.call({ objectId: id(""), methodId: id(`/${method}`), inputArguments });
    return reply.outputArguments.map((it) => it.value);
  };

  const fields = ["JobId", "MeasId", "PartId", "Code", "Reason", "FailedBoards"];
  const plain = (value) => (ArrayBuffer.isView(value) ? [...value] : value);
  const subscription = await session.createSubscription2({
    requestedPublishingInterval: 20,
    publishingEnabled: true,
  });
  const events = [];
  for (const nodeId of [id(""), "i=2253"]) {
    const item = await subscription.monitor(
      { nodeId, attributeId: ua.AttributeIds.EventNotifier },
      { queueSize: 10, filter: ua.constructEventFilter(fields.map((it) => `${space}:${it}`)) },
      ua.TimestampsToReturn.Both,
    );
    events.push(new Promise((done) => item.once("changed", done)));
  }

  const [ready] = await read("/Ready");
  const [job] = await call("StartSingleJob", "m-1", 'SN"1/=', "");
  const heard = (await Promise.all(events)).map((event) => event.map((it) => plain(it.value)));
  const variables = (await read(...fields.map((it) => `/Result/${it}`))).map(plain);
  const value = { value: { dataType: ua.DataType.UInt16, value: 1 } };
  const write = await session.write({ nodeId: id("/Result/Code"), attributeId: 13, value });
  await call("TakeResult", job);
  const [taken] = await read("/Result/Code");
  const recipe = await call("PrepareRecipe", "slow");
  return { ready, job, heard, variables, write: write.name, taken, recipe };
}

async function main() {
  const client = ua.OPCUAClient.create({
    securityMode: ua.MessageSecurityMode.SignAndEncrypt,
    securityPolicy: ua.SecurityPolicy.Basic256Sha256,
    connectionStrategy: { maxRetry: 0 },
    clientCertificateManager: new OPCUACertificateManager({
      rootFolder: folder,
      automaticallyAcceptUnknownCertificate: true,
    }),
  });
  await client.connect(url);
  const login = (password) => client.createSession({ type: 1, userName, password });
  const modes = (await client.getEndpoints()).map((it) => ua.MessageSecurityMode[it.securityMode]);
  const wrong = await login("wrong").then(() => "accepted", (error) => error.message);
  const seen = await handshake(await login(password));
  console.log(JSON.stringify({ modes, wrong, ...seen }));
}

main().then(
  () => process.exit(0),
  (error) => (console.error(error), process.exit(1)),
);
