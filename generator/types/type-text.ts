import type ts from 'typescript';
import { quote } from '../text/source-text.js';
import { compiler, typeNodeOf } from './openapi-internals.js';
import { objectMeta, type TypeSchema } from './shapes.js';

/** Stands for a shape's name in the text of a type. No string literal can hold it unescaped. */
const shapePlaceholder = '\0';

/** Prints in Prettier's style. A map is an index signature, since a CRD's kind may be called `Record`. */
function print(node: ts.Node): string {
  if (compiler.isUnionTypeNode(node)) return [...new Set(node.types.map(print))].join(' | ');
  if (compiler.isParenthesizedTypeNode(node)) return print(node.type);
  if (compiler.isArrayTypeNode(node)) {
    const item = print(node.elementType);
    const inner = compiler.isParenthesizedTypeNode(node.elementType) ? node.elementType.type : node.elementType;
    return compiler.isUnionTypeNode(inner) && item.includes(' | ') ? `(${item})[]` : `${item}[]`;
  }
  if (compiler.isIndexedAccessTypeNode(node))
    return print(node.indexType) === quote(objectMeta) ? 'crdsmith.ObjectMeta' : shapePlaceholder;
  if (compiler.isTypeLiteralNode(node))
    return `{ [key: string]: ${print((node.members[0] as ts.IndexSignatureDeclaration).type)} }`;
  if (compiler.isTypeReferenceNode(node)) return '{ [key: string]: never }';
  if (compiler.isLiteralTypeNode(node)) return print(node.literal);
  if (compiler.isPrefixUnaryExpression(node)) return `-${print(node.operand)}`;
  if (compiler.isNumericLiteral(node)) return node.text.replace('e+', 'e');
  if (compiler.isStringLiteral(node) || compiler.isIdentifier(node))
    return quote(compiler.isStringLiteral(node) ? node.text : (JSON.parse(node.text) as string));
  return compiler.tokenToString(node.kind)!;
}

function toOpenApi({ $ref, nullable, items, additionalProperties, ...rest }: TypeSchema): object {
  const schema = $ref
    ? { $ref: `#/components/schemas/${$ref === objectMeta ? $ref : 'Shape'}` }
    : {
        ...rest,
        ...(items && { items: toOpenApi(items) }),
        ...(additionalProperties && {
          additionalProperties: additionalProperties === true || toOpenApi(additionalProperties),
        }),
      };
  return nullable ? { oneOf: [schema, { type: 'null' }] } : schema;
}

/** Turns normalised schemas into the text of types. Most fields have one of a few, so each is converted once. */
export class TypePrinter {
  readonly #texts = new Map<string, string>();

  /** `shapeName` is the name of the shape inside the schema, if there is one. */
  print(typeSchema: TypeSchema, shapeName: string | undefined): string {
    const schema = toOpenApi(typeSchema);
    const id = JSON.stringify(schema);
    if (!this.#texts.has(id)) this.#texts.set(id, print(typeNodeOf(schema)));
    return this.#texts.get(id)!.replace(shapePlaceholder, shapeName ?? '');
  }
}
