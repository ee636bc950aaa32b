import "reflect-metadata";
import * as x509 from "@peculiar/x509";
import { HUB_NAME } from "../connection.ts";

/** Self-signed, since each token carries it. Its dates hold on any machine's clock. */
export async function makeCertificate(): Promise<{ certificate: string; key: string }> {
  const algorithm = { name: "ECDSA", namedCurve: "P-256", hash: "SHA-256" };
  const keys = await crypto.subtle.generateKey(algorithm, true, ["sign", "verify"]);
  const certificate = await x509.X509CertificateGenerator.createSelfSigned({
    name: `CN=${HUB_NAME}`,
    notBefore: new Date("2000-01-01"),
    notAfter: new Date("2200-01-01"),
    signingAlgorithm: algorithm,
    keys,
    extensions: [new x509.SubjectAlternativeNameExtension([{ type: "dns", value: HUB_NAME }])],
  });
  const key = x509.PemConverter.encode(await crypto.subtle.exportKey("pkcs8", keys.privateKey), "PRIVATE KEY");
  return { certificate: certificate.toString("pem"), key };
}
