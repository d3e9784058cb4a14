import { BlockList, isIP } from 'node:net';

function inRange(host: string, range: string): boolean {
  const [address = '', bits] = range.split('/');
  const version = isIP(address);
  const width = version === 4 ? 32 : 128;
  const prefix = Number(bits ?? width);
  if (!version || version !== isIP(host) || !Number.isInteger(prefix) || prefix < 0 || prefix > width) return false;
  const family = version === 4 ? 'ipv4' : 'ipv6';
  const list = new BlockList();
  list.addSubnet(address, prefix, family);
  return list.check(host, family);
}

/** Whether one entry of `NO_PROXY` covers a host: `*`, an address, a CIDR range or a domain, with a port or without. */
function exempts(entry: string, host: string, port: string): boolean {
  if (entry === '*' || inRange(host, entry)) return true;
  const [, bracketed, plain, only = port] = /^(?:\[(.+)\]|([^:]+))(?::(\d+))?$/.exec(entry) ?? [];
  const name = (bracketed ?? plain)?.replace(/^\*\./, '.');
  if (!name || only !== port) return false;
  if (isIP(host)) return inRange(host, name);
  return name.startsWith('.') ? host.endsWith(name) : host === name || host.endsWith(`.${name}`);
}

/** The proxy that `HTTPS_PROXY`, `HTTP_PROXY` and `NO_PROXY` give for a server, by kubectl's rules. */
export function environmentProxy(server: string, env: NodeJS.ProcessEnv): string | undefined {
  if (!URL.canParse(server)) return undefined;
  const read = (name: string): string => env[name.toUpperCase()] || env[name] || '';
  const { protocol, hostname, port } = new URL(server);
  const secure = protocol === 'https:';
  const proxy = read(secure ? 'https_proxy' : 'http_proxy');
  const host = hostname.replace(/^\[|\]$/g, '');
  if (!proxy || host === 'localhost') return undefined;
  const entries = ['127.0.0.0/8', '::1', ...read('no_proxy').toLowerCase().split(',')];
  if (entries.some((entry) => exempts(entry.trim(), host, port || (secure ? '443' : '80')))) return undefined;
  return proxy.includes('://') ? proxy : `http://${proxy}`;
}
