import { outputOf } from './run.ts';

/** A key and a self-signed certificate for 127.0.0.1 and ::1. */
export async function loopbackCertificate(): Promise<{ key: string; cert: string }> {
  const flags = '-x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout - -subj /CN=test';
  const pem = await outputOf('openssl', ['req', ...flags.split(' '), '-addext', 'subjectAltName=IP:127.0.0.1,IP:::1']);
  const start = pem.indexOf('-----BEGIN CERTIFICATE');
  return { key: pem.slice(0, start), cert: pem.slice(start) };
}
