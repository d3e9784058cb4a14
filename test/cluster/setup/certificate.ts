import { generateKeyPairSync, sign } from 'node:crypto';

function der(tag: number, ...parts: Buffer[]): Buffer {
  const body = Buffer.concat(parts);
  const { length } = body;
  return Buffer.concat([
    Buffer.from([
      tag,
      ...(length < 128 ? [length] : length < 256 ? [0x81, length] : [0x82, length >> 8, length & 255]),
    ]),
    body,
  ]);
}

const sequence = (...parts: Buffer[]): Buffer => der(0x30, ...parts);
const oid = (hex: string): Buffer => der(0x06, Buffer.from(hex, 'hex'));
const attribute = (id: string, value: string): Buffer => der(0x31, sequence(oid(id), der(0x0c, Buffer.from(value))));
const extension = (id: string, ...parts: Buffer[]): Buffer => sequence(oid(id), der(0x04, sequence(...parts)));

/** A certificate and its key, as PEM. */
export interface Certificate {
  readonly cert: string;
  readonly key: string;
  readonly subject: Buffer;
}

function issue(subject: Buffer, extensions: Buffer[], issuer?: Certificate): Certificate {
  const { publicKey, privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
  const ecdsaWithSha256 = sequence(oid('2a8648ce3d040302'));
  const content = sequence(
    der(0xa0, der(0x02, Buffer.from([2]))),
    der(0x02, Buffer.from([1])),
    ecdsaWithSha256,
    issuer?.subject ?? subject,
    sequence(der(0x17, Buffer.from('200101000000Z')), der(0x17, Buffer.from('491231000000Z'))),
    subject,
    publicKey.export({ type: 'spki', format: 'der' }),
    der(0xa3, sequence(...extensions)),
  );
  const signature = der(0x03, Buffer.from([0]), sign('sha256', content, issuer?.key ?? privateKey));
  const lines = sequence(content, ecdsaWithSha256, signature)
    .toString('base64')
    .replace(/.{1,64}/g, '$&\n');
  return {
    cert: `-----BEGIN CERTIFICATE-----\n${lines}-----END CERTIFICATE-----\n`,
    key: String(privateKey.export({ type: 'pkcs8', format: 'pem' })),
    subject,
  };
}

const isAuthority = extension('551d13', der(0x01, Buffer.from([0xff])));

/** A self-signed client certificate for a member of `system:masters`, which is its own authority. */
export function adminCertificate(): Certificate {
  return issue(sequence(attribute('55040a', 'system:masters'), attribute('550403', 'certified')), [isAuthority]);
}

/** A root authority, or with an issuer an intermediate one. */
export function authority(name: string, issuer?: Certificate): Certificate {
  return issue(sequence(attribute('550403', name)), [isAuthority], issuer);
}

/** A server's certificate for the loopback addresses, and for these names. */
export function serverCertificate(issuer: Certificate, ...names: string[]): Certificate {
  const addresses = ['7f000001', '1'.padStart(32, '0')].map((hex) => der(0x87, Buffer.from(hex, 'hex')));
  const alternatives = extension('551d11', ...addresses, ...names.map((name) => der(0x82, Buffer.from(name))));
  return issue(sequence(attribute('550403', 'server')), [alternatives], issuer);
}
