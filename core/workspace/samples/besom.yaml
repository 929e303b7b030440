targets:
  - {name: app, url: "sqlite:///app.db"}
  - {name: catalogue, url: "rdf:///catalogue.trig"}
  - {name: crm, url: "sqlite:///crm.db", read_only: true}
  - {name: dwh, url: "sqlite:///dwh.db"}
  - {name: exchange, url: "csv:///exchange"}
  - {name: erp, url: "sqlite:///erp.db", read_only: true}
  - {name: webshop, url: "sqlite:///webshop.db"}
  - {name: sandbox, url: "sqlite:///sandbox.db"}
  - {name: staging, url: "sqlite:///staging.db", protected: [setting]}

processes:
  - name: staging
    description: Gets the staging database ready for the next round of tests
    steps:
      - name: empty
        tasks:
          - name: reset-shop
            kind: cleaner
            description: Removes the last round's orders, customers and products
            entities:
              - {target: staging, entity: order_line}
              - {target: staging, entity: orders, restart_identity: true}
              - {target: staging, entity: customer}
              - {target: staging, entity: product}
          - name: clear-imports
            kind: cleaner
            description: Fails at its second entity, to show what a log looks like then
            entities:
              - {target: staging, entity: import_row}
              - {target: staging, entity: import_batch}
              - {target: staging, entity: import_error}

  - name: retention
    description: Keeps the workflow engine's tables small
    schedule: {every: 7 days}
    steps:
      - name: tidy
        tasks:
          - name: old-processes
            kind: purge
            description: Finished processes go after a year, with all that belongs to them
            target: app
            entity: process
            older_than: {column: created_at, age: 12 months}
            where: status in ('COMPLETED', 'CANCELLED', 'FAILED', 'ERRORS')
            related:
              step: delete
              legal_hold: keep
              account(last_process_id): unlink
            orphans: [attachment]

  - name: webshop
    description: Keeps the web shop's prices in step with the ERP system
    schedule: {cron: "0 3 * * *"}
    steps:
      - name: publish
        tasks:
          - name: price-export
            kind: route
            description: Price list export to the web shop
            source: {target: erp, entity: price}
            where: list_id in (1, 2)
            destination: {target: webshop, entity: price}
            columns: {id: id, sku: sku, amount: net}
            on_missing: {deactivate: {column: active, value: false}}

  - name: workflow
    description: Three ways to order a clear and a write. Press o for the graph
    steps:
      - name: build
        tasks:
          - name: rebuild-suppliers
            kind: load
            description: "Clear, then write, on one node: the order of its inputs decides"
            target: dwh
            entity: supplier
            inputs: [clear, {target: exchange, entity: suppliers.csv}]

          - name: clear-prices
            kind: cleaner
            description: "A clear on its own node: each write waits for it"
            entities: [{target: dwh, entity: all_prices}]
          - name: retail-prices
            kind: load
            after: [clear-prices]
            target: dwh
            entity: all_prices
            inputs: [{target: erp, entity: price, where: list_id = 1}]
          - name: trade-prices
            kind: load
            after: [clear-prices]
            target: dwh
            entity: all_prices
            inputs: [{target: erp, entity: price, where: list_id = 2}]

          - name: fill-staging
            kind: load
            description: Write, consume, then clear
            target: dwh
            entity: stage_price
            inputs: [{target: erp, entity: price, where: list_id = 3}]
          - name: staff-prices-csv
            kind: load
            target: exchange
            entity: staff-prices.csv
            inputs: [clear, {task: fill-staging}]
          - name: clear-staging
            kind: cleaner
            after: [staff-prices-csv]
            entities: [{target: dwh, entity: stage_price}]

      - name: publish
        tasks:
          - name: publish-graph
            kind: load
            target: catalogue
            entity: https://example.org/published
            inputs: [{target: catalogue, entity: "https://example.org/draft"}]
          - name: clear-graph
            kind: cleaner
            description: Has no order with publish-graph, to show the warning and its fixes
            entities: [{target: catalogue, entity: "https://example.org/published"}]

packages:
  - name: customers
    description: One tenant's customers and orders. Import the file into the empty target sandbox
    target: crm
    tenancy: {column: tenant_id, entity: tenant, label: name, provider: provider, shared: [country, product]}
    custom_filters:
      - {name: one-customer, description: For support, entity: customer, where: number = 123456}
    entity_filters:
      country: code <> 'NL'
