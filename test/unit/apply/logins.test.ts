import { expect, test } from 'vitest';
import { MASK, redactor } from '../../../src/apply/redact.ts';
import { loginPasswordsIn } from '../../../src/apply/redact/logins.ts';

test.for<[secret: string, password?: string]>([
  ['web:Otter-91x@tcp(mysql:3306)/orders?parseTime=true'],
  ['web:Ot@t/e:r 9,1"@unix(/run/mysql.sock)/orders', 'Ot@t/e:r 9,1"'],
  ['web@server:Otter-91x@/orders'],
  ['web:4711@mysql', '4711'],
  ['export DSN=web:Otter-91x@tcp(mysql)/orders'],
  ['{"mail":"ops@example.com","dsn":"web:Otter-91x@tcp(mysql)/orders","to":"a@b"}'],
  ['database:\r\n  dsn: web:Otter-91x@mysql:3306\r\n'],
  ['a:first@one,b:Otter-91x@two'],
  ['web:Otter-91x'],
  ['web:1234', '1234'],
  ['web:12/Otter', '12/Otter'],
  ['a:1234,b:5678', '1234'],
  ['web:Ott:er,91', 'Ott:er,91'],
  ['a:first,b:Otter-91x'],
  ['BASIC_AUTH="web:Otter-91x"'],
  ['basic.auth.user.info=web:Otter-91x'],
  ['# the primary\npg:5432:orders:web:Otter-91x\n'],
  ['*:*:*:web:Ott\\:er\\\\91', 'Ott:er\\91'],
  ['web/Otter-91x@oracle:1521/orders'],
  ['url=jdbc:oracle:thin:web/Otter-91x@//oracle:1521/orders'],
  ['web/"Ott@er 91"@orders', 'Ott@er 91'],
  ['machine example.com login web password Otter-91x'],
  ['machine example.com\n\tlogin web\n\tpassword Otter-91x\n'],
  ['default login web password "Ott \\"er"', 'Ott "er'],
  ['requirepass Otter-91x'],
])('the password in %j is masked on its own', ([secret, password = 'Otter-91x']) => {
  expect(redactor([secret])(`denied (${password}) for web`)).toBe(`denied (${MASK}) for web`);
});

test.for([
  '[fd00::1]:6443',
  'https://example.com:8443/path',
  'jdbc:postgresql://pg:5432/orders',
  'host: mysql:3306',
  'contact: ops@example.com',
  'mailto:operations@example.com',
  'git@example.com:shop/orders.git',
  'image: shop/orders@sha256:0123abcd',
  'image: orders:stable@sha256:0123abcd',
  'example.com/shop/orders@v1.2.3',
  '# the password must be long',
])('%j has no password', (line) => {
  expect([...loginPasswordsIn(line)]).toEqual([]);
});
