// Stands where the core does, so that a test can call the ports of the engine's worker one at a time.
globalThis.startEngine = async (assets, { serverUrl = null, headers = null } = {}) => {
  const siteUrl = new URL(".", location.href).href;
  const absolute = Object.fromEntries(Object.entries(assets).map(([role, path]) => [role, siteUrl + path]));
  const worker = new Worker(absolute["engine.worker"], { type: "module" });
  const { port1, port2 } = new MessageChannel();
  const waiting = new Map();
  let lastId = 0;
  const heard = [];

  const caller = (port) => {
    const receive = (data) => {
      if (data.method === "headers") port.postMessage({ id: data.id, value: headers });
      else if (data.method) heard.push(data);
      else waiting.get(data.id)(data);
    };
    port.onmessage = ({ data }) => [data].flat().forEach(receive);
    return (method, args, transfer = []) => {
      const id = ++lastId;
      port.postMessage({ id, method, args }, transfer);
      const answer = new Promise((resolve) => waiting.set(id, resolve));
      return Object.assign(answer, { cancel: () => port.postMessage({ id, cancel: true }) });
    };
  };
  const [asPage, asCore] = [caller(worker), caller(port1)];
  globalThis.engine = { asPage, asCore, heard, worker };
  return asPage("start", [{ assets: absolute, siteUrl, serverUrl, hasHeaders: !!headers }, port2], [port2]);
};
