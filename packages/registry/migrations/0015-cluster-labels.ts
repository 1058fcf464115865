import { script } from './script.ts';

// A trigger keeps the index, so that it also follows a process of an earlier release during an upgrade.
export const clusterLabelsMigration = script(`
    create table cluster_labels (
      org text collate "C" not null,
      name text collate "C" not null,
      key text collate "C" not null,
      value text collate "C" not null,
      primary key (org, name, key)
    );
    create index cluster_labels_by_value on cluster_labels (org, key, value, name);
    create statistics cluster_labels_values (mcv) on org, key, value from cluster_labels;
    insert into cluster_labels select org, name, key, value from clusters, json_each_text(state -> 'labels');

    create function index_cluster_labels() returns trigger language plpgsql as $$
      begin
        if tg_op <> 'INSERT' then
          delete from cluster_labels where org = old.org and name = old.name;
        end if;
        insert into cluster_labels select new.org, new.name, key, value from json_each_text(new.state -> 'labels');
        return null;
      end
    $$;
    create trigger clusters_added_or_removed after insert or delete on clusters
      for each row execute function index_cluster_labels();
    create trigger clusters_relabelled after update on clusters
      for each row when (old.state ->> 'labels' <> new.state ->> 'labels') execute function index_cluster_labels();

    -- An ordinary cluster's row is over 2 KB, and would be compressed again at each change.
    alter table clusters set (toast_tuple_target = 4080);
  `);
