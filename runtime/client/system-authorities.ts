import { readdirSync, readFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import tls from 'node:tls';

/** Where Linux distributions and the BSDs keep their trusted certificates. */
const bundles = [
  '/etc/ssl/certs/ca-certificates.crt',
  '/etc/pki/tls/certs/ca-bundle.crt',
  '/etc/ssl/ca-bundle.pem',
  '/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem',
  '/etc/ssl/cert.pem',
];
const folders = ['/etc/ssl/certs', '/etc/pki/tls/certs'];

/** Most of these places do not exist on any one system. */
function ifReadable(read: () => string[]): string[] {
  try {
    return read();
  } catch {
    return [];
  }
}

function certificatesIn(path: string): string[] {
  const pem = /-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g;
  return ifReadable(() => readFileSync(path, 'latin1').match(pem) ?? []);
}

/** The authorities that Node trusts, and those of the system's store, which kubectl trusts and Node by default does not. */
export function systemAuthorities(): string[] {
  const { SSL_CERT_FILE: file, SSL_CERT_DIR: directories, NODE_EXTRA_CA_CERTS: extra } = process.env;
  const files = [
    ...(file ? [file] : bundles),
    ...(directories ? directories.split(delimiter) : folders).flatMap((folder) =>
      ifReadable(() => readdirSync(folder).map((name) => join(folder, name))),
    ),
    ...(extra ? [extra] : []),
  ];
  // From Node 22.15 on, this reads the stores of macOS and Windows, which are not files.
  const { getCACertificates } = tls as { getCACertificates?: (type: 'system') => string[] };
  return [
    ...new Set([...tls.rootCertificates, ...(getCACertificates?.('system') ?? []), ...files.flatMap(certificatesIn)]),
  ];
}
