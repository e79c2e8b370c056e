// A dashboard's file in the types of Grafana's schema, which by itself leaves a panel's options untyped.
import type { DataTransformerConfig, standardTransformers } from "@grafana/data";
import type * as schema from "@grafana/schema";
import type * as stat from "@grafana/schema/dist/esm/raw/composable/stat/panelcfg/x/StatPanelCfg_types.gen";
import type * as table from "@grafana/schema/dist/esm/raw/composable/table/panelcfg/x/TablePanelCfg_types.gen";
import type * as series from "@grafana/schema/dist/esm/raw/composable/timeseries/panelcfg/x/TimeSeriesPanelCfg_types.gen";

// JSON has an enumeration's text in its place.
type AsJson<T> = T extends string ? `${T}` : T extends object ? { [Key in keyof T]: AsJson<T[Key]> } : T;

// The types of Prometheus's queries are in a package under another licence, so these are the fields that we use.
interface Query {
  refId: string;
  expr: string;
  interval?: string;
  instant?: boolean;
  range: boolean;
  format?: "table";
  legendFormat?: string;
}

type Transformer<Name extends keyof typeof standardTransformers> = Parameters<
  (typeof standardTransformers)[Name]["operator"]
>[0];
type Transformation =
  | (DataTransformerConfig<Transformer<"mergeTransformer">> & { id: "merge" })
  | (DataTransformerConfig<Transformer<"organizeFieldsTransformer">> & { id: "organize" });

type Standard = Omit<schema.FieldConfig, "custom">;
type Property<Prefix extends string, Config> = {
  [Key in keyof Config & string]: { id: `${Prefix}${Key}`; value: Config[Key] };
}[keyof Config & string];

// Grafana fills in the options that a file leaves out.
interface PanelOf<Type, Options, Custom> extends Omit<
  schema.Panel,
  "type" | "options" | "fieldConfig" | "targets" | "transformations"
> {
  type: Type;
  options: Partial<Options>;
  targets: Query[];
  transformations?: Transformation[];
  fieldConfig: {
    defaults: Standard & { custom?: Partial<Custom> };
    overrides: {
      matcher: { id: "byName" | "byFrameRefID"; options: string };
      properties: (Property<"", Standard> | Property<"custom.", Custom>)[];
    }[];
  };
}

type Panel =
  | PanelOf<"stat", stat.Options, never>
  | PanelOf<"table", table.Options, table.FieldConfig>
  | PanelOf<"timeseries", series.Options, series.FieldConfig>;

export type Dashboard = AsJson<Omit<schema.Dashboard, "panels"> & { panels: (Panel | schema.RowPanel)[] }>;
